import { get, session } from "../api.js";
import { h } from "../dom.js";
import { field } from "../parts.js";

export function signInView(root, app) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password", pattern: "[ -~]+" });
  const remember = h("input", { type: "checkbox" });
  const error = h("p.error", { role: "alert" });

  async function signIn(event) {
    event.preventDefault();
    session.token = token.value.trim();
    try {
      session.caller = await get("me");
    } catch (refusal) {
      session.end();
      error.textContent = refusal.message;
      token.select();
      return;
    }
    session.keep(remember.checked);
    app.restart();
  }

  app.title("Sign in");
  root.append(
    h(
      "form.card.sign-in",
      { onsubmit: signIn },
      h("img", { src: "static/icon.svg", alt: "" }),
      h("div", h("h1", "Facefarm"), h("p.muted", "Synthetic faces, exactly labelled.")),
      field("Token", token),
      h("label.check", remember, "Stay signed in on this device"),
      error,
      h("button.primary", "Sign in"),
      h(
        "small",
        "The first token is ",
        h("code", "FARM_TOKEN"),
        ", or else is in ",
        h("code", "~/.facefarm/token"),
        " on the server. ",
        h("code", "farm tokens create"),
        " makes more.",
      ),
    ),
  );
  token.focus();
}
