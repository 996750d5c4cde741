"use strict";

const $ = (id) => document.getElementById(id);
const percent = (chance) => `${(100 * chance).toFixed(1)}%`;

// Strings become text nodes, never markup.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// The token stays in its field: it reaches no URL, cookie or storage.
async function call(path, body) {
  const token = $("token").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  });
  if (response.status === 401) {
    $("login").hidden = false;
    throw new Error(token ? "That token is wrong." : "This server needs its token.");
  }
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

function showDecision(d) {
  $("asked").textContent = d.text;
  $("status").textContent = d.status.replaceAll("_", " ");
  $("status").className = d.status;
  $("intent").textContent = d.intents.join(" + ") || (d.guess ? `no intent (best guess: ${d.guess})` : "no intent");
  $("confidence").textContent = d.confidence === null ? "none" : percent(d.confidence);
  $("rung").textContent = d.rung ?? "none";
  $("reason").textContent = [d.reason, d.error, d.truncated && "only the start of the text was read"].filter(Boolean).join("; ");
  $("others").hidden = d.alternatives.length === 0;
  $("alternatives").replaceChildren(...d.alternatives.map(({ intent, probability }) => element("tr",
    element("td", intent),
    element("td", Object.assign(element("meter"), { value: probability, ariaHidden: "true" })),
    element("td", percent(probability)),
  )));
}

async function showModel() {
  const { intents } = await call("v1/model");
  $("count").textContent = `Intents (${intents.length})`;
  $("intents").replaceChildren(...intents.map(({ name, description }) =>
    element("li", element("b", name), description ? `: ${description}` : "")));
  $("model").hidden = false;
}

// A slow answer must not replace that of a later request.
let latest = 0;

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++latest;
  $("decision").ariaBusy = "true";
  const outcome = await call("v1/route", { text: $("text").value }).catch((error) => error);
  if (turn !== latest) return;
  const failed = outcome instanceof Error;
  $("decision").ariaBusy = "false";
  $("decision").hidden = failed;
  $("problem").hidden = !failed;
  if (failed) {
    $("problem").textContent = outcome.message;
    return;
  }
  showDecision(outcome);
  showModel().catch(() => {});
});

// This also finds out whether the server wants a token.
showModel().catch(() => {});
