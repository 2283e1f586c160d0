const element = (id) => document.getElementById(id);
let choices = [];

async function ask(path, options = {}) {
  const token = element("token").value;
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/v2/${path}`, { ...options, headers });
  if (response.status === 401) {
    element("token-label").hidden = false;
    throw new Error("Enter this server's token.");
  }
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

function reportingProblems(action) {
  return async (event) => {
    event?.preventDefault();
    element("problem").textContent = "";
    await action().catch((error) => (element("problem").textContent = error.message));
  };
}

async function listDirections() {
  const models = (await (await ask("models/")).json())._embedded.item;
  const names = new Intl.DisplayNames("en", { type: "language" });
  choices = models.flatMap((model) =>
    Object.entries(model.supports).flatMap(([src, targets]) => targets.map((tgt) => ({ model, src, tgt }))),
  );
  const label = ({ model, src, tgt }) => `${names.of(src)} → ${names.of(tgt)}${models.length > 1 ? ` (${model.model})` : ""}`;
  element("direction").replaceChildren(...choices.map((choice) => new Option(label(choice))));
  listDomains();
}

function listDomains() {
  const { model } = choices[element("direction").selectedIndex];
  const chosen = element("domain").value;
  element("domain").replaceChildren(...model.domains.map((name) => new Option(name, name, false, name === chosen)));
}

async function translate() {
  if (!choices.length) await listDirections();
  const { model, src, tgt } = choices[element("direction").selectedIndex];
  const query = new URLSearchParams({ src, tgt, domain: element("domain").value });
  const body = new URLSearchParams({ input_text: element("text").value });
  const options = { method: "POST", headers: { Accept: "text/plain" }, body };
  element("translation").textContent = "";
  element("translation").textContent = await (await ask(`models/${encodeURIComponent(model.model)}?${query}`, options)).text();
}

element("form").addEventListener("submit", reportingProblems(translate));
element("token").addEventListener("change", reportingProblems(listDirections));
element("direction").addEventListener("change", listDomains);
reportingProblems(listDirections)();
