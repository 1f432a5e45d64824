/** Requests to `urn app`. Addresses are relative, since the page's own holds the token. */

export const POLL_MILLISECONDS = 700;

/** A report that was downloaded from the app is an ordinary file again. */
export const served =
  "served" in document.body.dataset &&
  location.pathname.includes("/reports/") &&
  location.protocol === "http:";

/**
 * The answer's JSON. A refusal becomes an error with the server's message.
 * @param {string} method
 * @param {string} address
 * @param {unknown} [content] A file, or what is to be sent as JSON.
 */
export async function request(method, address, content) {
  const body = content instanceof Blob ? content : JSON.stringify(content);
  // A decision still arrives if the page is left at once. Browsers allow that for small bodies.
  const keepalive = typeof body === "string" && body.length < 10_000;
  const answer = await fetch(address, { method, body, keepalive }).catch(() => {
    throw new Error("urn app is not running. Start it again, and use the page that it opens.");
  });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}
