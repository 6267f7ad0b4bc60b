// How statuses, counts, money and times are written.

export const LABELS = {
  running: "Running",
  passed: "Passed",
  failed: "Failed",
  error: "Error",
  limit: "Limit reached",
  interrupted: "Stopped",
  unfinished: "No result",
};

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const dollars = (cost) => (cost > 0 && cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`);
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export function duration(seconds, digits = 0) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${Math.max(seconds, 0).toFixed(digits)} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function when(time) {
  const date = new Date(time * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  const day = isToday ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}
