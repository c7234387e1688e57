// Asks the server about the strand and range that the page's own address names.

const PATIENCE_MS = 20_000;

export async function ask(path, parameters) {
  // From the origin, because fetch refuses an address that carries a password, as a kiosk's may.
  const url = new URL(path + location.search, location.origin);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response;
}
