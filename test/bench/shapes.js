// Messages that nothing was tuned to. `content` changes what a nexo message says, and `spelling` how it is written.
import { SPELLINGS } from '../rig/spellings.js';

const SALE_ITEM = '<SaleItm><PdctCd>7401</PdctCd><Qty>2</Qty><PdctAmt>3.90</PdctAmt></SaleItm>';
const OPTIONAL_PARTS =
  /<Card>.*<\/Crdhldr>|<Cntxt>.*<\/Cntxt>|<Cpblties>.*<\/Cmpnt>|<SctyTrlr>.*<\/SctyTrlr>|<ICCRltdData>.*<\/ICCRltdData>/g;

const items = (count) => Array.from({ length: count }, () => ({ product: '7401', quantity: 2, price: 3.9 }));

export const SHAPES = {
  '1 KB': {
    count: 6000,
    content: (body) => body.replace(OPTIONAL_PARTS, ''),
    json: (payment) => JSON.stringify({ ...payment, items: items(20) }),
  },
  'Indented, with prefixes': {
    count: 6000,
    spelling: (body) => SPELLINGS['indentation with CRLF'](SPELLINGS.prefixes(body)),
    json: (payment) => JSON.stringify({ ...payment, items: items(20) }, undefined, 2),
  },
  '100 KB': {
    count: 400,
    content: (body) => body.replace('<SaleCntxt>', `<SaleCntxt>${SALE_ITEM.repeat(100_000 / SALE_ITEM.length)}`),
    json: (payment) => JSON.stringify({ ...payment, items: items(2300) }),
  },
  'No two of one shape': {
    count: 6000,
    content: (body, id) => body.replace('<Envt>', `<Envt><X${id}/>`),
    json: (payment, id) => JSON.stringify({ ...payment, [`x${id}`]: items(20) }),
  },
};
