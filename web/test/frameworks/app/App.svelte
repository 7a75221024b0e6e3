<script lang="ts">
import { untrack } from 'svelte'
import { createTabstep } from 'tabstep/svelte'
import { firstTitle, retitle, type Scene, toText } from './scene'

const { first }: { first: Scene } = $props()
let scene = $state.raw(untrack(() => first))

const { useDatabase, useQuery, useStatus } = createTabstep(() => scene.db)
const [status, late, db] = [useStatus(), useStatus('late'), useDatabase()]
const result = useQuery((db) => scene.ask(db), { keepPrevious: untrack(() => first.keepPrevious) })

export function update(next: Scene) {
  scene = next
}
</script>

<h1>{scene.label}</h1>
<p>{status.current.state} {late.current.state} {!!db.current}</p>
<svelte:boundary>
  <output>{toText(result.current)}</output>
  {#if scene.field}<input value={firstTitle(result.current)} oninput={(event) => retitle(db.current, event)}>{/if}
  {#snippet failed(error)}<aside>{(error as Error).message}</aside>{/snippet}
</svelte:boundary>
