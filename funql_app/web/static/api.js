// Requests to the server. The token moves from the address to this origin's storage, so that no history keeps it.
const address = new URL(location.href);
if (address.searchParams.has("token")) {
  localStorage.setItem("token", address.searchParams.get("token"));
  history.replaceState(null, "", `/${address.hash}`);
}

// Returns JSON, or else a blob. An error has the `option` that settles an ambiguous file, if one does.
export async function sendRequest(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  if (isJson) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error("The server does not answer. Is funql serve still running?");
  });
  if (!response.ok) {
    const { error, option } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(error ?? response.statusText), { option });
  }
  return response.headers.get("Content-Type").includes("json") ? response.json() : response.blob();
}
