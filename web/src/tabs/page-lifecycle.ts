// What the browser tells a page about being seen, and about being stopped.

export interface Presence {
  /** The page is about to stop running, and may never run again. */
  sleep(): void
  wake(): void
  visible(on: boolean): void
  online(): void
}

/**
 * Whether a hidden page can be stopped with no event, while it keeps its locks and files. Chromium
 * sends `freeze` first. Firefox has no such event, but on a desktop it lets hidden pages run.
 */
export function suspendsWithoutWarning(): boolean {
  const desktopFirefox = navigator.userAgent.includes('Gecko/20100101')
  return !('onfreeze' in document) && !desktopFirefox
}

/** Follows the page through hiding, freezing and the back/forward cache, until `signal` aborts. */
export function followPage(signal: AbortSignal, presence: Presence): void {
  const look = () => presence.visible(!document.hidden)
  const sleep = () => presence.sleep()
  const wake = () => {
    look()
    presence.wake()
  }
  addEventListener('pagehide', sleep, { signal })
  addEventListener('pageshow', wake, { signal })
  addEventListener('online', () => presence.online(), { signal })
  document.addEventListener('freeze', sleep, { signal })
  document.addEventListener('resume', wake, { signal })
  document.addEventListener('visibilitychange', look, { signal })
  wake()
}
