import { Activity, Component, type ReactNode, StrictMode, Suspense, startTransition } from 'react'
import { createRoot, hydrateRoot } from 'react-dom/client'
import { createTabstep } from 'tabstep/react'
import { firstTitle, type Mounted, retitle, type Scene, type schema, toText } from './scene'

const { TabstepProvider, useDatabase, useQuery, useStatus, useSuspenseQuery } = createTabstep<typeof schema>()

export interface ReactScene extends Scene {
  /** Shows the query through Suspense, in this many components. */
  suspended?: number
  /** Adds a sibling that suspends for ever, so that the render is never committed. */
  stuck?: boolean
  transition?: boolean
  /** Hides the result, which keeps its state but ends its effects. */
  hidden?: boolean
  /** Asks for a status outside the provider. */
  stray?: boolean
}

function Result({ ask, keepPrevious }: Scene) {
  return <output>{toText(useQuery(ask, { keepPrevious }))}</output>
}

function Suspended({ ask }: Scene) {
  return <output>{toText(useSuspenseQuery(ask))}</output>
}

function Field({ ask }: Scene) {
  const db = useDatabase()
  return <input value={firstTitle(useQuery(ask))} onChange={(event) => retitle(db, event)} />
}

function Status() {
  return <p>{`${useStatus().state} ${useStatus('late').state} ${!!useDatabase()}`}</p>
}

const never = new Promise(() => {})

function Stuck(): ReactNode {
  throw never
}

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {}
  static getDerivedStateFromError = (error: Error) => ({ error })
  override render() {
    return this.state.error ? <aside>{this.state.error.message}</aside> : this.props.children
  }
}

export function App(scene: ReactScene) {
  const { db, label, suspended = 0, stuck, stray } = scene
  return (
    <StrictMode>
      <Boundary>
        <TabstepProvider db={db}>
          <h1>{label}</h1>
          <Status />
          {scene.field && <Field {...scene} />}
          <Suspense fallback={<output>waiting</output>}>
            <Activity mode={scene.hidden ? 'hidden' : 'visible'}>
              {suspended === 0 && <Result {...scene} />}
            </Activity>
            {suspended > 0 && <Suspended {...scene} />}
            {suspended > 1 && <Suspended {...scene} />}
            {stuck && <Stuck />}
          </Suspense>
        </TabstepProvider>
        {stray && <Status />}
      </Boundary>
    </StrictMode>
  )
}

export function mount(target: Element, scene: ReactScene): Mounted {
  // What the boundary catches is on the page.
  const options = { onCaughtError() {}, onRecoverableError }
  const hydrate = target.hasChildNodes()
  const root = hydrate ? hydrateRoot(target, <App {...scene} />, options) : createRoot(target, options)
  const render = (next: ReactScene) => root.render(<App {...next} />)
  if (!hydrate) render(scene)
  return {
    update: (next: ReactScene) => (next.transition ? startTransition(() => render(next)) : render(next)),
    unmount: () => root.unmount(),
  }
}

/** As Next.js does, this lets only a boundary that was left to the browser pass. */
function onRecoverableError(error: unknown): void {
  if ((error as { digest?: string }).digest !== 'BAILOUT_TO_CLIENT_SIDE_RENDERING') reportError(error)
}
