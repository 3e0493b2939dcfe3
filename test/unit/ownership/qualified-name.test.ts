import { emptyInventory } from '../../../model/teardown/inventory.js';

test.each([
  ['team', 'shop', 'team-shop'],
  ['shop', 'shop', 'shop-shop'],
  ['', 'team-shop', 'team-shop'],
])('CAPO knows the cluster %s/%s as %s', (namespace, name, expected) => {
  expect(emptyInventory({ namespace, name }).qualifiedName).toBe(expected);
});
