// Words for numbers, times and paths.

export function count(n, one, many = `${one}s`) {
  return `${n} ${n === 1 ? one : many}`;
}

export function bytes(n) {
  if (n < 1024) return `${n} B`;
  return n < 1024 ** 2 ? `${Math.round(n / 1024)} KiB` : `${+(n / 1024 ** 2).toFixed(1)} MiB`;
}

/** A number at a glance, such as "1.2M". */
export function compact(n) {
  return n.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 });
}

/** A name with its ID, since anyone can choose any name. The name cannot reorder what follows it. */
export function person(name, id) {
  return name && name !== id ? `\u2068${name}\u2069 (${id})` : id;
}

/** How long ago a time was, such as "4 min". */
export function elapsed(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000);
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([size]) => seconds >= size) ?? [1, 's'];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** The time of day, with the date unless it is today. */
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { hour: 'numeric', minute: '2-digit', ...(!today && { month: 'short', day: 'numeric' }) });
}

export function folderName(path) {
  return path.slice(path.lastIndexOf('/') + 1) || path;
}
