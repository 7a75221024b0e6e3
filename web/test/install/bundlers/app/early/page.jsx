// A server component, which has rows of its own to begin with.

import { List } from './list.jsx'

export default function Page() {
  return <List initialRows={[{ id: 1, title: 'from the server' }]} />
}
