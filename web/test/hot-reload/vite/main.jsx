import { createRoot } from 'react-dom/client'
import { List } from './list.jsx'

const root = createRoot(document.querySelector('main'))
root.render(<List />)

// A framework's plugin does this for every component. Without it, Vite would reload the whole page.
import.meta.hot.accept('./list.jsx', (edited) => root.render(<edited.List />))
