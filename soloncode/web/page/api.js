// The server's routes. The cookie that came with the page carries the token.

async function request(path, options) {
  const response = await fetch(`/chat/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("No reply. Is `soloncode web` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// The JSON lines of a streamed reply, in the batches in which they arrive.
export async function* lines(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part; !(part = await reader.read()).done; ) {
    const whole = part.value.split("\n");
    whole[0] = rest + whole[0];
    rest = whole.pop();
    yield whole.map((line) => JSON.parse(line));
  }
}
