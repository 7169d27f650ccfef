// `ruff.mjs check|format FILE…`: Debian 12 has no ruff, and its makers' npm build has no CLI.
import { readFileSync, writeFileSync } from "node:fs";
import ruff from "@astral-sh/ruff-wasm-nodejs";
import { parse } from "smol-toml";

const [command, ...files] = process.argv.slice(2);
const settings = parse(readFileSync("ruff.toml", "utf8"));
const workspace = new ruff.Workspace(settings, ruff.PositionEncoding.Utf16);

function complain(message) {
  console.error(message);
  process.exitCode = 1;
}

function check(file, source) {
  for (const { start_location: at, code, message } of workspace.check(source)) {
    complain(`${file}:${at.row}:${at.column}: ${code} ${message}`);
  }
  if (workspace.format(source) !== source) {
    complain(`${file}: not formatted; run \`make format\``);
  }
}

function withSortedImports(source) {
  const edit = workspace.check(source).find(({ code }) => code === "I001")?.fix.edits[0];
  if (!edit) {
    return source;
  }
  const lines = source.split(/(?<=\n)/);
  const offset = ({ row, column }) => lines.slice(0, row - 1).join("").length + column - 1;
  return source.slice(0, offset(edit.location)) + edit.content + source.slice(offset(edit.end_location));
}

function format(file, source) {
  const formatted = workspace.format(withSortedImports(source));
  if (formatted !== source) {
    writeFileSync(file, formatted);
  }
}

for (const file of files) {
  try {
    ({ check, format })[command](file, readFileSync(file, "utf8"));
  } catch (error) {
    complain(`${file}: ${error.message}`);
  }
}
