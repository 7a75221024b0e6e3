import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.js'
import { ChatProvider } from './context.js'
import { openDatabase } from './database.js'
import { SampleSignIn } from './sample-sign-in.js'
import { currentSession, onSessionChange } from './session.js'

const root = createRoot(document.getElementById('app') as HTMLElement)
let opened: ReturnType<typeof openDatabase> | undefined

function showSession(): void {
  opened?.close()
  opened = undefined
  const session = currentSession()
  if (!session) {
    root.render(<SampleSignIn />)
    return
  }
  opened = openDatabase(session)
  root.render(
    <StrictMode>
      <ChatProvider key={session.token} db={opened.db} session={session}>
        <App />
      </ChatProvider>
    </StrictMode>,
  )
}

onSessionChange(showSession)
showSession()
