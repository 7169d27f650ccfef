const RING = "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0";

const STROKES = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  flow: "M3 4h6v6H3zM15 14h6v6h-6zM9 7h6a3 3 0 0 1 3 3v4",
  sync: "M4 11a8 8 0 0 1 14-4l2 2M20 4v5h-5M20 13a8 8 0 0 1-14 4l-2-2M4 20v-5h5",
  tenant: "M5 21V4h10v17M15 10h4v11M3 21h18M9 8h2M9 12h2M9 16h2",
  code: "m8 7-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  plug: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  plugin: "M4 8h5a3 3 0 1 1 6 0h5v12H4z",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  bell: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4zM10 21h4",
  user: "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M4 21a8 6 0 0 1 16 0",
  key: "M12 15a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M11 12l9-8M17 7l3 3",
  list: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  database: "M20 6c0 4-16 4-16 0s16-4 16 0v12c0 4-16 4-16 0V6M4 12c0 4 16 4 16 0",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5 20 20",
  check: "m5 13 4 4L19 7",
  good: `${RING}M8.5 12.5l2.5 2.5 4.5-5.5`,
  alert: `${RING}M12 7.5V13M12 16.400v.1`,
  clock: `${RING}M12 7v5l3 2`,
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  right: "m9 6 6 6-6 6",
  left: "m15 6-6 6 6 6",
  play: "M7 5v14l12-7z",
  pause: "M8 5v14M16 5v14",
  retry: "M4 5v5h5M4.5 10A8 8 0 1 1 5 16",
  skip: "M5 6v12l9-6zM19 6v12",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  filter: "M4 5h16l-6 8v6l-4-2v-4z",
  send: "M21 3 3 10l7 4 4 7zM10 14l5-5",
  moon: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10",
  sun: "M16 12a4 4 0 1 1-8 0 4 4 0 0 1 8 0M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M19 5l-1.5 1.5M5 19l1.5-1.5M19 19l-1.5-1.5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  menu: "M4 7h16M4 12h16M4 17h16",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
};

export type IconName = keyof typeof STROKES;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={STROKES[name]} />
    </svg>
  );
}
