// Who may read what. These are the proxy's shapes, and `$1` is the user that the request's token names.
// The filters follow the memberships table, so a removed member loses the rows without a new token.

const MY_WORKSPACES = 'SELECT workspace_id FROM memberships WHERE user_id = $1'
const MY_COLLEAGUES = `SELECT user_id FROM memberships WHERE workspace_id IN (${MY_WORKSPACES})`
const MY_CHANNELS = `SELECT id FROM channels WHERE workspace_id IN (${MY_WORKSPACES})`

const claims = ['sub']
const partitions = { channel: { column: 'channel_id' } }

export const shapes = {
  workspaces: { table: 'workspaces', where: `id IN (${MY_WORKSPACES})`, claims },
  memberships: { table: 'memberships', where: `workspace_id IN (${MY_WORKSPACES})`, claims },
  users: { table: 'users', where: `id IN (${MY_COLLEAGUES})`, claims },
  channels: { table: 'channels', where: `workspace_id IN (${MY_WORKSPACES})`, claims },
  read_marks: { table: 'read_marks', where: 'user_id = $1', claims },
  messages: { table: 'messages', where: `channel_id IN (${MY_CHANNELS})`, claims, partitions },
  reactions: { table: 'reactions', where: `channel_id IN (${MY_CHANNELS})`, claims, partitions },
}
