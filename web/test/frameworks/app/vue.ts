import { createTabstep } from 'tabstep/vue'
import { createApp, createSSRApp, defineComponent, h, onErrorCaptured, type Ref, ref } from 'vue'
import { firstTitle, type Mounted, retitle, type Scene, toText } from './scene'

export function component(scene: Ref<Scene>) {
  const { useDatabase, useQuery, useStatus } = createTabstep(() => scene.value.db)

  const Result = defineComponent(() => {
    const result = useQuery((db) => scene.value.ask(db), { keepPrevious: scene.value.keepPrevious })
    const db = useDatabase()
    const onInput = (event: Event) => retitle(db.value, event)
    return () => [
      h('output', toText(result.value)),
      scene.value.field && h('input', { value: firstTitle(result.value), onInput }),
    ]
  })

  return defineComponent(() => {
    const [status, late, db] = [useStatus(), useStatus('late'), useDatabase()]
    const problem = ref('')
    onErrorCaptured((error) => {
      problem.value = error.message
      return false
    })
    return () => [
      h('h1', scene.value.label),
      h('p', `${status.value.state} ${late.value.state} ${!!db.value}`),
      problem.value ? h('aside', problem.value) : h(Result),
    ]
  })
}

export function mount(target: Element, first: Scene): Mounted {
  // Deep, as most state in Vue is.
  const scene = ref(first) as Ref<Scene>
  const app = (target.hasChildNodes() ? createSSRApp : createApp)(component(scene))
  app.mount(target)
  return {
    update(next) {
      scene.value = next
    },
    unmount: () => app.unmount(),
  }
}
