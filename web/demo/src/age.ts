// <time> elements that say how long ago something was, and keep saying it.

import { setText } from './dom.js'
import { ago, moment } from './format.js'

const REFRESH_MS = 30_000

export function showAge(time: HTMLTimeElement, at: string): void {
  time.dateTime = at
  time.title = moment(at)
  setText(time, ago(at))
}

setInterval(() => {
  for (const time of document.querySelectorAll<HTMLTimeElement>('time[datetime]')) {
    setText(time, ago(time.dateTime))
  }
}, REFRESH_MS)
