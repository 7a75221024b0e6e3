/**
 * Makes a double click on a button or a link count as one. The first click often moves another
 * button under the pointer, such as the next write's Discard, so no button can guard against this by itself.
 */
export function ignoreSecondClick(event: MouseEvent): void {
  const isRepeat = event.detail > 1
  const isOnControl = event.target instanceof Element && event.target.closest('button, a') !== null
  if (!isRepeat || !isOnControl) return
  event.preventDefault()
  event.stopPropagation()
}
