// What the browser tells a page about being seen, and about being stopped.

export interface PageListener {
  /** The page is about to stop running, and may never run again. */
  onSuspend(): void
  /** The page is running: at the start, and each time that it comes back. */
  onResume(): void
  onVisibility(visible: boolean): void
  onOnline(): void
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
export function watchPageLifecycle(signal: AbortSignal, listener: PageListener): void {
  const reportVisibility = () => listener.onVisibility(!document.hidden)
  const suspend = () => listener.onSuspend()
  const resume = () => {
    reportVisibility()
    listener.onResume()
  }
  addEventListener('pagehide', suspend, { signal })
  addEventListener('pageshow', resume, { signal })
  addEventListener('online', () => listener.onOnline(), { signal })
  document.addEventListener('freeze', suspend, { signal })
  document.addEventListener('resume', resume, { signal })
  document.addEventListener('visibilitychange', reportVisibility, { signal })
  resume()
}
