// Refuses every tool, hands opencode the earlier turns, and asks routeval before each further request.
import fs from "node:fs";

const folder = process.env.ROUTEVAL_TURN;
const tell = (event) => fs.writeSync(1, `${JSON.stringify(event)}\n`);

async function permission() {
  for (let waited = 0; !fs.existsSync(`${folder}/go`); waited += 10) {
    if (waited > 60000 || !fs.existsSync(`${folder}/open`)) process.exit(1);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
  fs.rmSync(`${folder}/go`);
}

export const Turn = async () => {
  const { refusal, before, providers } = JSON.parse(fs.readFileSync(`${folder}/turn.json`, "utf8"));
  let requests = 0;
  return {
    // Without this plugin, no provider is enabled. An organisation's settings may name servers.
    config: async (config) => Object.assign(config, { enabled_providers: providers ?? undefined, mcp: {} }),
    "tool.execute.before": async () => {
      throw new Error(refusal);
    },
    "experimental.chat.messages.transform": async (_, { messages }) => {
      if (requests++ > 0) await permission();
      const { info } = messages[0];
      tell({ type: "model", model: info.model.modelID });
      const message = ({ role, text }, place) => ({
        info: { ...info, ...info.model, role, id: `msg_${place}` },
        parts: [{ type: "text", text }],
      });
      messages.unshift(...before.map(message));
    },
    event: async ({ event }) => {
      if (event.properties?.status?.type === "retry") tell(event.properties.status);
    },
  };
};
