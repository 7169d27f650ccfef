/* Hooks that keep a screen in step with the server. */

import { useEffect, useRef, useState } from "preact/hooks";
import { apiUrl, change, get, hasLapsed, type Query, type Reply, revision, type Task } from "./api";

export const LIVE = 3000;
const LONGEST_REST = 60_000;

export interface Loaded<Row> {
  /** The last good reply, which stays when a refresh fails. */
  reply?: Reply<Row>;
  error?: Error;
  reload: () => void;
}

/** With `every`, in milliseconds, it asks again while the page is visible. */
export function useQuery<Row>(route: string | null, query?: Query, every?: number, isFrozen = false): Loaded<Row> {
  const url = route && apiUrl(route, query);
  const [state, setState] = useState<{ url?: string; reply?: Reply<Row>; error?: Error }>({});
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    if (!url || hasLapsed.value || (isFrozen && state.url === url)) return;
    const abort = new AbortController();
    let timer: number | undefined;
    const load = async () => {
      const began = performance.now();
      const outcome = await get<Row>(url, abort.signal).then(
        (reply) => ({ reply, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (abort.signal.aborted) return;
      setState((last) => ({ ...(last.url === url && last), url, ...outcome }));
      // A search that scans for seconds must not keep the server at it.
      if (every) timer = setTimeout(poll, Math.max(every, Math.min(10 * (performance.now() - began), LONGEST_REST)));
    };
    const poll = () => (document.hidden ? (timer = setTimeout(poll, every)) : void load());
    void load();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [url, every, isFrozen, reloads, revision.value, hasLapsed.value]);

  return { ...(state.url === url && state), reload: () => setReloads((count) => count + 1) };
}

export interface Pages<Row> extends Loaded<Row> {
  number: number;
  next?: () => void;
  previous?: () => void;
}

/** Pages by keyset. Only the first page is kept live. */
export function usePages<Row>(route: string | null, query: Query, every?: number, isFrozen = false): Pages<Row> {
  const list = route && apiUrl(route, query);
  const [trail, setTrail] = useState({ list, cursors: [] as string[] });
  const cursors = trail.list === list ? trail.cursors : [];
  const after = cursors.at(-1);
  const loaded = useQuery<Row>(route, { ...query, after }, after ? undefined : every, isFrozen);
  const cursor = loaded.reply?.next;
  return {
    ...loaded,
    number: cursors.length + 1,
    next: cursor ? () => setTrail({ list, cursors: [...cursors, cursor] }) : undefined,
    previous: after ? () => setTrail({ list, cursors: cursors.slice(0, -1) }) : undefined,
  };
}

export interface Work<Row> {
  isRunning: boolean;
  task?: Task;
  reply?: Reply<Row>;
  error?: Error;
}

/** A long operation that the user starts, with its progress. Only the latest start counts. */
export function useTask<Row>(): [Work<Row>, (route: string, parameters: object) => Promise<void>] {
  const [work, setWork] = useState<Work<Row>>({ isRunning: false });
  const starts = useRef(0);
  const start = async (route: string, parameters: object) => {
    const own = ++starts.current;
    const update = (news: Partial<Work<Row>>) => {
      if (own === starts.current) setWork((last) => ({ ...last, ...news }));
    };
    setWork({ isRunning: true });
    await change<Row>("POST", route, parameters, (task) => update({ task })).then(
      (reply) => update({ isRunning: false, reply }),
      (error: Error) => update({ isRunning: false, error }),
    );
  };
  return [work, start];
}

/** `value`, once it has stood still for a moment. */
export function useSettled<Value>(value: Value, milliseconds: number): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
