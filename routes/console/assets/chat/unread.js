// Which tasks have had an answer since this browser last showed them.

/** Returns a function that notes what is shown, and gives the names of the tasks with news. */
export function unreadTasks(url) {
  const key = `${url}/read`;
  const lastAnswer = ({ messages }) => messages.findLast((message) => !message.own)?.id ?? '';
  return (threads, shown) => {
    const stored = localStorage.getItem(key) ?? '[]';
    const read = new Map(JSON.parse(stored));
    const tasks = threads.filter((thread) => thread.current);
    // A task that this browser has never listed has nothing new for it.
    const next = new Map(tasks.map((thread) => [thread.task, thread !== shown && read.has(thread.task) ? read.get(thread.task) : lastAnswer(thread)]));
    if (JSON.stringify([...next]) !== stored) localStorage.setItem(key, JSON.stringify([...next]));
    return tasks.filter((thread) => next.get(thread.task) !== lastAnswer(thread)).map(({ task }) => task);
  };
}
