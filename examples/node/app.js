// The Anthropic SDK makes a span for each call, with its token counts and without its text.
import Anthropic from "@anthropic-ai/sdk";
import { labelled, tracing } from "./tracing.js";

const client = new Anthropic();
const policy = "Parcels may be returned within thirty days, in any condition.\n".repeat(200);

for (const question of ["Can I return a parcel?", "Even an opened one?"]) {
  const message = await labelled({ template: "support", task: "ticket-42" }, () =>
    client.messages.create({
      model: "claude-sonnet-4-6",
      max_tokens: 200,
      system: [{ type: "text", text: policy, cache_control: { type: "ephemeral" } }],
      messages: [{ role: "user", content: question }],
    }),
  );
  console.log(message.content[0].text);
}

await tracing.shutdown(); // Sends the spans that are still waiting.
