import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.js'
import { database, TabstepProvider } from './database.js'
import { ignoreSecondClick } from './double-click.js'
import { onShortcut } from './keyboard.js'

addEventListener('keydown', onShortcut)
addEventListener('click', ignoreSecondClick, { capture: true })
history.scrollRestoration = 'manual'

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <TabstepProvider db={database}>
      <App />
    </TabstepProvider>
  </StrictMode>,
)
