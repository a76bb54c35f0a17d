// Calls to the server. A token, if it needs one, is kept for as long as the tab is open.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value !== "" && value != null));
}

async function call(route, values = {}, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${route}?${query(values)}`, { ...options, headers }).catch(() => {
    throw new Refusal(0, "The server does not answer. Check that kgpath serve is running.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Refusal(response.status, error);
}

export async function get(route, values) {
  const response = await call(route, values);
  const content = await response.json();
  return Object.assign(content, { notices: JSON.parse(response.headers.get("Kgpath-Notices") ?? "[]") });
}

export async function post(route, body, options) {
  return (await call(route, {}, { ...options, method: "POST", body: JSON.stringify(body) })).json();
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** An address for what the route gives, which an image or a link could not fetch with the token. */
export async function file(route, values) {
  return URL.createObjectURL(await (await call(route, values)).blob());
}
