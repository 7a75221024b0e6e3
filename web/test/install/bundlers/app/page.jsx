// A server component, which imports tabstep on the server at each request.

import { Items } from './items.jsx'
import { declareItems } from './schema.js'

export default async function Page({ searchParams }) {
  const { shape } = await searchParams
  return (
    <main>
      <h1>{Object.keys(declareItems(shape).columns).join(', ')}</h1>
      <Items shape={shape} />
    </main>
  )
}
