import { hydrate, mount as render, unmount } from 'svelte'
import App from './App.svelte'
import type { Mounted, Scene } from './scene'

export function mount(target: Element, first: Scene): Mounted {
  const start = target.hasChildNodes() ? hydrate : render
  const app = start(App, { target, props: { first } })
  return { update: app.update, unmount: () => void unmount(app) }
}
