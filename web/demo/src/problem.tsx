// Banners, each with the one thing that the user can do about it.

import { useRegisterSW } from 'virtual:pwa-register/react'
import { useAttempt } from './attempt.js'
import { useStatus } from './database.js'
import { explain } from './explain.js'

/** What has gone wrong: with the database, with something that the user tried, or with syncing. */
export function Problem({ failure, onDismiss }: { failure: unknown; onDismiss(): void }) {
  const attempt = useAttempt()
  const { state, error } = useStatus()
  const synced = [useStatus('issues'), useStatus('comments'), useStatus('users')]
  // Being offline is no fault in an app like this one, and the strip already says so.
  const trouble = error ?? synced.find(({ error }) => error && error.code !== 'network')?.error

  if (state === 'closed' || state === 'outdated') {
    return (
      <Banner
        text={error ? explain(error) : 'The app has stopped.'}
        cure="Reload"
        onClick={() => location.reload()}
      />
    )
  }
  if (failure) return <Banner text={explain(failure)} cure="Dismiss" onClick={onDismiss} />
  return (
    trouble && <Banner text={explain(trouble)} cure="Try again" onClick={() => attempt((db) => db.retry())} />
  )
}

/** Registers the service worker. A new one waits to be asked for, since open tabs still need the old files. */
export function Update() {
  const {
    needRefresh: [ready],
    updateServiceWorker,
  } = useRegisterSW()
  return (
    ready && (
      <Banner
        news
        text="A new version is ready."
        cure="Reload every tab"
        onClick={() => updateServiceWorker()}
      />
    )
  )
}

function Banner({ text, cure, news, onClick }: { text: string; cure: string; news?: true; onClick(): void }) {
  return (
    <div className="banner" role={news ? 'status' : 'alert'}>
      <p>{text}</p>
      <button type="button" onClick={onClick}>
        {cure}
      </button>
    </div>
  )
}
