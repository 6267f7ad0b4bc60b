// The server's routes. The cookie that came with the page carries the token.

async function request(path, options) {
  const response = await fetch(`/chat/${path}`, options).catch(() => {
    throw new Error("No reply. Is `soloncode web` still running?");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}
