// A small shop, whose collections are local.

import { collection, open } from 'tabstep'

export const collections = {
  buyers: collection({
    key: 'id',
    columns: { nickname: 'text?', id: 'int8', name: 'text', active: 'bool', photo: 'bytea?' },
    relations: {
      orders: { many: 'orders', on: { id: 'buyer_id' } },
      gifts: { many: 'orders', on: { id: 'recipient_id' } },
      recipients: { many: 'buyers', through: 'orders', on: { id: 'buyer_id' }, to: { recipient_id: 'id' } },
    },
  }),
  orders: collection({
    key: 'id',
    columns: {
      id: 'int4',
      buyer_id: 'int8?',
      recipient_id: 'int8?',
      name: 'text',
      price: 'numeric',
      paid: 'bool',
      placed: 'timestamptz',
      tags: 'text[]',
      details: 'jsonb?',
    },
    relations: { buyer: { one: 'buyers', on: { buyer_id: 'id' } } },
  }),
}

/** A number cannot hold it. */
const ANN = 2n ** 53n + 1n

export async function openShop() {
  const shop = await open({ name: 'shop', collections })
  await shop.write(({ buyers, orders }) => {
    buyers.insert({ id: ANN, name: 'Ann', active: true, photo: new Uint8Array([0, 255]) })
    buyers.insert({ id: 2n, name: 'Bo', nickname: 'b', active: false })
    const usual = { buyer_id: ANN, paid: true, tags: [] }
    const details = { gift: true, to: { city: 'Oslo' } }
    orders.insert({ ...usual, id: 1, name: 'pen', price: '9.50', placed: '2026-03-01T00:00:00Z', details })
    orders.insert({
      ...usual,
      id: 2,
      name: 'ink',
      price: '10.00',
      placed: '2026-03-02T00:00:00Z',
      recipient_id: 2n,
      paid: false,
      tags: ['a', 'b'],
      details: '[1]',
    })
    orders.insert({
      ...usual,
      id: 3,
      name: 'pad',
      price: '100',
      placed: '2026-03-03T00:00:00Z',
      buyer_id: null,
    })
  })
  return shop
}
