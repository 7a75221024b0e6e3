import { ChannelView } from './channel.js'
import { Logout } from './logout.js'
import { useRoute } from './route.js'
import { Sidebar } from './sidebar.js'
import { Connection, Problems } from './status.js'

export function App() {
  const route = useRoute()
  return (
    <>
      <header className="top">
        <strong>Chat</strong>
        <Connection />
        <Logout />
      </header>
      <Problems />
      <div className="panes">
        <Sidebar />
        {route.channel === undefined ? (
          <p className="empty welcome">Choose a channel.</p>
        ) : (
          <ChannelView id={route.channel} />
        )}
      </div>
    </>
  )
}
