// Figures as people read them. Those with a unit give [number, unit], so that the two can be set apart.

export const whole = (value) => Math.round(value).toLocaleString("en");
export const figure = (value) =>
  value >= 100 ? whole(value) : value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const percent = (share) => `${Math.floor(share * 100 + 1e-9)}%`;
export const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const title = (name) => words(name).replace(/^(cpu|gpu|uv)\b|^./, (start) => start.toUpperCase());
export const joined = (parts) => parts.join("\u00a0");

function scaled(value, units) {
  const step = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(value || 1) / 3)));
  return [figure(value / 1000 ** step), units[step]];
}

export const energy = (kwh) => scaled(kwh * 1000, ["Wh", "kWh", "MWh"]);
export const carbon = (kg) => scaled(kg * 1000, ["g", "kg", "t"]);
export const power = (watts) => scaled(watts, ["W", "kW"]);
export const bytes = (size) => scaled(size, ["B", "kB", "MB", "GB", "TB"]);

export function money(amount, currency) {
  const digits =
    amount > 0 && amount < 0.1
      ? { maximumSignificantDigits: 2 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return [amount.toLocaleString("en", digits), currency];
}

export function rate(perSecond) {
  return perSecond >= 2 ? [figure(perSecond), "/ s"] : [figure(perSecond * 60), "/ min"];
}

export function duration(seconds) {
  const [s, m, hours] = [seconds, seconds / 60, seconds / 3600].map(Math.round);
  if (seconds < 1) return `${Number(seconds.toPrecision(2))} s`;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (s < 60) return `${s} s`;
  if (s < 600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (m < 60) return `${m} min`;
  return hours < 48 ? `${Math.floor(m / 60)} h ${m % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export const clock = (at) => new Date(at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
export const moment = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export function ago(at) {
  const minutes = (Date.now() - new Date(at)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : new Date(at).toLocaleDateString([], { dateStyle: "medium" });
}

export const source = (spend) => (spend.energy_source === "mixed" ? "partly measured" : spend.energy_source);
