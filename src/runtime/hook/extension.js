// Written by `routeval hook install pi`, which replaces it. `routeval hook uninstall pi` removes it.
import { execFile } from "node:child_process";

const COMMAND = [];
const TIMEOUT_MS = 0;

const ask = (input) =>
  new Promise((resolve) => {
    const options = { cwd: input.cwd, timeout: TIMEOUT_MS, killSignal: "SIGKILL", windowsHide: true };
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (error, reply) => resolve(error ? "" : reply));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(input));
  });

export default (pi) =>
  pi.on("before_agent_start", async (event, context) => {
    try {
      // Only what the model still has: compaction and branching drop the rest.
      const offered = context.sessionManager
        .buildContextEntries()
        .flatMap((entry) => (entry.customType === "routeval" && entry.details?.skills) || []);
      return JSON.parse(await ask({ prompt: event.prompt, cwd: context.cwd, offered }));
    } catch {
      return undefined;
    }
  });
