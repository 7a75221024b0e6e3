import { useState } from 'react'
import { ReportFailure, useFailure } from './attempt.js'
import { useStatus } from './database.js'
import { Header } from './header.js'
import { Outbox, OutboxToggle } from './outbox.js'
import { Pages } from './pages.js'
import { Problem, Update } from './problem.js'
import { Progress } from './progress.js'
import { Strip } from './strip.js'

export function App() {
  const { state } = useStatus()
  const [failure, setFailure] = useFailure()
  const [outbox, setOutbox] = useState(false)

  return (
    <ReportFailure value={setFailure}>
      <Header />
      <main className={state === 'closed' || state === 'outdated' ? 'fatal' : undefined}>
        <div className="pinned">
          <Strip>
            <OutboxToggle open={outbox} setOpen={setOutbox} />
          </Strip>
          {state === 'open' && <Progress />}
          <Problem failure={failure} onDismiss={() => setFailure(undefined)} />
          <Update />
        </div>
        <div id="columns">
          <Pages />
          <Outbox open={outbox} setOpen={setOutbox} />
        </div>
      </main>
    </ReportFailure>
  )
}
