// What the page and the benchmark both know of the table.

export const TASK_COLUMNS = {
  id: 'int4',
  title: 'text',
  status: 'text',
  votes: 'int4',
  labels: 'text[]',
} as const

/** The server begins with the tasks from 0 to just under this. */
export const FIRST_TASKS = 200

export const newTask = (id: number) => ({ id, title: `Task ${id}`, status: 'todo', votes: 0, labels: [] })

/** Of every ten writes, this many are votes for task 0. */
export const VOTES_IN_TEN = 4
