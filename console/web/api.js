// Offsets and times are 64-bit, so those that a double cannot hold are kept as their digits.
const exact = (key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context ? context.source : value;

async function send(path, options, reviver) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("Twinlog does not respond");
  });
  const data = JSON.parse(await response.text(), reviver);
  if (response.status === 401 && path !== "login") window.dispatchEvent(new Event("loggedout"));
  if (!response.ok) throw Object.assign(new Error(data.error), { status: response.status });
  return data;
}

export const get = (path, parameters = {}) =>
  send(`${path}?${new URLSearchParams(parameters)}`, {}, path === "messages" ? exact : undefined);

export const post = (path, parameters = {}) =>
  send(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(parameters) });
