// Refuses every tool, hands pi the earlier turns and the hook's offer, and asks routeval before each further request.
import fs from "node:fs";

const folder = process.env.ROUTEVAL_TURN;
const read = (name) => JSON.parse(fs.readFileSync(`${folder}/${name}`, "utf8") || "null") ?? undefined;

async function permission() {
  for (let waited = 0; !fs.existsSync(`${folder}/go`); waited += 10) {
    if (waited > 60000 || !fs.existsSync(`${folder}/open`)) process.exit(1);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  fs.rmSync(`${folder}/go`);
}

export default (pi) => {
  const { refusal, before } = read("turn.json");
  let permitted = 0;
  pi.on("tool_call", () => ({ block: true, reason: refusal }));
  pi.on("before_agent_start", () => read("offer.json"));
  pi.on("context", async ({ messages }) => {
    // A request that is tried again has its permission already.
    const results = messages.filter((message) => message.role === "toolResult").length;
    if (results > permitted) await permission();
    permitted = results;
    return { messages: [...before, ...messages] };
  });
};
