// What every component can reach: tabstep's hooks, the session, and a way to show a failure.

import { createContext, type ReactNode, useContext, useState } from 'react'
import { createTabstep } from 'tabstep/react'
import type { ChatDatabase, Collections } from './collections.js'
import type { Session } from './session.js'

const { TabstepProvider, useQuery, useStatus } = createTabstep<Collections>()

export { useQuery, useStatus }

interface Chat {
  db: ChatDatabase
  session: Session
  /** Why the user's last action failed in this tab, as when the disk is full. */
  failure: Error | undefined
  /** Give it to `catch`. */
  setFailure(failure: Error | undefined): void
}

const ChatContext = createContext<Chat | undefined>(undefined)

export function ChatProvider({
  db,
  session,
  children,
}: Pick<Chat, 'db' | 'session'> & { children: ReactNode }) {
  const [failure, setFailure] = useState<Error>()
  return (
    <TabstepProvider db={db}>
      <ChatContext value={{ db, session, failure, setFailure }}>{children}</ChatContext>
    </TabstepProvider>
  )
}

export function useChat(): Chat {
  const chat = useContext(ChatContext)
  if (!chat) throw new Error('useChat needs a ChatProvider above it')
  return chat
}
