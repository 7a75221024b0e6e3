import logo from '../icon.svg'
import { Deploy, Inspect, Network, Reject, Traffic } from './controls.js'
import { useStatus } from './database.js'
import { Icon } from './icon.js'
import { ELECTRIC } from './schema.js'

export function Header() {
  const open = useStatus().state === 'open'
  // Three of the buttons work on tabstep-dev, and would do nothing to a real server.
  const dev = !ELECTRIC
  return (
    <header>
      <div className="brand">
        <img src={logo} alt="" width="36" height="36" />
        <h1>Issues</h1>
        <p>A tabstep demo: one SQLite file on your disk, live in every tab</p>
      </div>
      <fieldset id="controls" aria-label="Things to try" disabled={!open}>
        <button
          type="button"
          title="All tabs share one database and one connection"
          onClick={() => window.open(location.href, '_blank', 'noopener')}
        >
          <Icon name="tab" /> Open another tab
        </button>
        {dev && <Traffic allowed={open} />}
        {dev && <Deploy />}
        <Reject />
        {dev && <Network />}
        <Inspect />
      </fieldset>
    </header>
  )
}
