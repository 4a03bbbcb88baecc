// An agent on OpenAI's Node SDK. The lines marked + send it through Minutebook's proxy.

const OpenAI = require("openai");

const client = new OpenAI({
  baseURL: `${process.env.MINUTEBOOK_URL}/v1/agents/support/openai`, // +
  apiKey: process.env.MINUTEBOOK_KEY, // +
  defaultHeaders: { "Minutebook-Subject": "c-41" }, // +
});

const status = {
  name: "status",
  parameters: { type: "object", properties: { order: { type: "integer" } } },
  parse: JSON.parse,
  function: ({ order }) => `Order ${order} has shipped.`,
};

async function main() {
  let messages = [];
  for (const content of ["Where is order 7?", "And order 8?"]) {
    const run = client.chat.completions.runTools({
      model: "gpt-5",
      stream: true,
      messages: [...messages, { role: "user", content }],
      tools: [{ type: "function", function: status }],
    });
    console.log(await run.finalContent());
    messages = run.messages;
  }
}

main();
