// The store times its reads, and has a costly query rest before it is run again. On a busy machine every read
// seems costly, and a test could not tell a result that is resting from one that is current. So the clock by
// which Go measures durations stands still at the start of each task.

/** A task that takes longer is timed from then on, so that an endless statement is still stopped. */
const UNTIMED_MS = 1000

const realNow = performance.now.bind(performance)
let taskBeganAt: number | undefined

performance.now = () => {
  if (taskBeganAt === undefined) return realNow()
  return Math.max(taskBeganAt, realNow() - UNTIMED_MS)
}

export function runUntimed(task: () => void): void {
  taskBeganAt = realNow()
  try {
    task()
  } finally {
    taskBeganAt = undefined
  }
}
