// Writes files that look like the Olist data set, at any scale, with every kind of anomaly that the real ones have.
// Usage: npx tsx examples/olist/generate.ts <folder> [scale = 1] [seed = 1]
import { closeSync, mkdirSync, openSync, writeFileSync, writeSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

const PLACES = [
  ['sao paulo', 'SP', -23.55, -46.63],
  ['São Paulo', 'SP', -23.56, -46.65],
  ['campinas', 'SP', -22.91, -47.06],
  ['rio de janeiro', 'RJ', -22.91, -43.17],
  ['belo horizonte', 'MG', -19.92, -43.94],
  ['salvador', 'BA', -12.97, -38.5],
  ['recife', 'PE', -8.05, -34.88],
  ['manaus', 'AM', -3.12, -60.02],
  ['brasília', 'DF', -15.79, -47.88],
  ['curitiba', 'PR', -25.43, -49.27],
  ['porto alegre', 'RS', -30.03, -51.23],
] as const;
const CATEGORIES = {
  livros: 'books',
  jardim: 'garden',
  cozinha: 'kitchen',
  jogos: 'games',
  ferramentas: 'tools',
  calcados: 'shoes',
  papel_e_tinta: 'stationery',
};
const UNTRANSLATED = 'artesanato';
const MESSAGES = ['Chegou antes do prazo.', 'Bom, mas a caixa veio amassada.', 'Não era "azul".\r\nVou devolver.'];
const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** At scale 1 the files are about as large as the real ones. The same arguments give the same bytes. */
export function generate(folder: string, scale = 1, seed = 1): void {
  mkdirSync(folder, { recursive: true });
  const dice = new Dice(seed);
  const scaled = (amount: number): number => Math.max(20, Math.round(amount * scale));
  const files: CsvFile[] = [];
  const open = (name: string, header: string): CsvFile =>
    files[files.push(new CsvFile(path.join(folder, `${name}.csv`), header)) - 1]!;

  const zips = writeGeolocation(open, dice, Math.min(scaled(19_000), 90_000), scaled(1_000_000));
  const address = (): string[] => (dice.chance(0.003) ? ['99999', 'sem mapa', 'RS'] : dice.pick(zips));
  const sellerFile = open('olist_sellers_dataset', 'seller_id,seller_zip_code_prefix,seller_city,seller_state');
  const sellers = Array.from({ length: scaled(3100) }, () => dice.id());
  for (const seller of sellers) sellerFile.add(seller, ...address());
  writeOrders(open, dice, scaled(99_000), { address, sellers, products: writeProducts(open, dice, scaled(33_000)) });

  // Saved as the real one is: with a byte order mark, CRLF and no last line end.
  const translations = [
    '\uFEFFproduct_category_name,product_category_name_english',
    ...Object.entries(CATEGORIES).map((pair) => pair.join(',')),
  ];
  writeFileSync(path.join(folder, 'product_category_name_translation.csv'), translations.join('\r\n'));
  for (const file of files) file.close();
}

type Open = (name: string, header: string) => CsvFile;

function writeGeolocation(open: Open, dice: Dice, zipCount: number, points: number): string[][] {
  const file = open(
    'olist_geolocation_dataset',
    'geolocation_zip_code_prefix,geolocation_lat,geolocation_lng,geolocation_city,geolocation_state',
  );
  return Array.from({ length: zipCount }, (_zip, index) => {
    const [city, state, lat, lng] = PLACES[Math.floor((index * PLACES.length) / zipCount)]!;
    const zip = String(1000 + Math.floor((index * 98_000) / zipCount)).padStart(5, '0');
    let point: number[] = [];
    for (let copy = 0; copy < points / zipCount; copy++) {
      if (copy === 0 || dice.chance(0.74)) point = [lat + dice.next() / 10, lng + dice.next() / 10];
      file.add(zip, ...(copy === 1 && index % 600 === 0 ? [38.7, -9.1] : point), city, state);
    }
    return [zip, city, state];
  });
}

function writeProducts(open: Open, dice: Dice, amount: number): string[] {
  const file = open(
    'olist_products_dataset',
    'product_id,product_category_name,product_name_lenght,product_description_lenght,product_photos_qty,product_weight_g,product_length_cm,product_height_cm,product_width_cm',
  );
  return Array.from({ length: amount }, (_product, index) => {
    const id = dice.id();
    const listing = [
      dice.pick([...Object.keys(CATEGORIES), UNTRANSLATED]),
      dice.between(10, 70),
      dice.between(50, 3000),
      dice.between(1, 8),
    ];
    file.add(
      id,
      ...(index % 54 === 19 ? listing.map(() => '') : listing),
      dice.between(50, 20_000),
      dice.between(10, 100),
      dice.between(2, 80),
      dice.between(6, 90),
    );
    return id;
  });
}

function writeOrders(
  open: Open,
  dice: Dice,
  amount: number,
  market: { address: () => string[]; sellers: string[]; products: string[] },
): void {
  const customers = open(
    'olist_customers_dataset',
    'customer_id,customer_unique_id,customer_zip_code_prefix,customer_city,customer_state',
  );
  const orders = open(
    'olist_orders_dataset',
    'order_id,customer_id,order_status,order_purchase_timestamp,order_approved_at,order_delivered_carrier_date,order_delivered_customer_date,order_estimated_delivery_date',
  );
  const items = open(
    'olist_order_items_dataset',
    'order_id,order_item_id,product_id,seller_id,shipping_limit_date,price,freight_value',
  );
  const payments = open(
    'olist_order_payments_dataset',
    'order_id,payment_sequential,payment_type,payment_installments,payment_value',
  );
  const reviews = open(
    'olist_order_reviews_dataset',
    'review_id,order_id,review_score,review_comment_title,review_comment_message,review_creation_date,review_answer_timestamp',
  );
  const time = (instant: number): string => new Date(instant).toISOString().slice(0, 19).replace('T', ' ');
  const money = (cents: number): string => (cents / 100).toFixed(2);
  let person = dice.id();
  let review = dice.id();

  for (let index = 0; index < amount; index++) {
    // Anomalies come at fixed intervals, so that even a small data set has each kind and stays within tolerance.
    const every = (interval: number): boolean => index % interval === 19;
    const [order, customer] = [dice.id(), dice.id()];
    if (dice.chance(0.97)) person = dice.id();
    customers.add(customer, person, ...market.address());

    const status =
      every(72) || dice.chance(0.97) ? 'delivered' : dice.pick(['shipped', 'canceled', 'unavailable', 'processing']);
    const purchased = Date.UTC(2016, 8, 1) + Math.floor(dice.next() * 730 * DAY);
    const shipped = purchased + (every(72) ? HOUR : dice.between(30, 120) * HOUR);
    const delivered = shipped + dice.between(1, 25) * DAY;
    const journey = status === 'delivered' ? [time(shipped), time(delivered)] : ['', ''];
    orders.add(
      order,
      customer,
      status,
      time(purchased),
      time(purchased + 2 * HOUR),
      ...journey,
      time(purchased - (purchased % DAY) + 25 * DAY),
    );

    let due = every(92) ? 250 : 0;
    for (let item = 1; item === 1 || dice.chance(0.12); item++) {
      const [price, freight] = [dice.between(500, 30_000), every(290) ? 0 : dice.between(700, 4000)];
      items.add(
        order,
        item,
        dice.pick(market.products),
        dice.pick(market.sellers),
        time(purchased + 6 * DAY),
        money(price),
        money(freight),
      );
      due += price + freight;
    }
    const vouchers = every(11_000) ? [0] : dice.chance(0.045) ? [300] : [];
    payments.add(
      order,
      1,
      dice.pick(['credit_card', 'credit_card', 'boleto', 'debit_card']),
      dice.between(1, 10),
      money(due - (vouchers[0] ?? 0)),
    );
    for (const voucher of vouchers) payments.add(order, 2, 'voucher', 1, money(voucher));

    for (let copy = 0; copy < (every(180) ? 2 : 1); copy++) {
      if (!every(120) || copy > 0) review = dice.id();
      reviews.add(
        review,
        order,
        dice.between(1, 5),
        dice.chance(0.1) ? 'Recomendo' : '',
        dice.chance(0.4) ? dice.pick(MESSAGES) : '',
        time(delivered - (delivered % DAY) + DAY),
        time(delivered + 3 * DAY),
      );
    }
  }
}

/** A linear congruential generator, as Math.random takes no seed. */
class Dice {
  #state: number;
  #ids = 0;

  constructor(seed: number) {
    this.#state = seed;
  }

  next(): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0;
    return this.#state / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)]!;
  }

  /** 32 hexadecimal digits, the last of which count up so that no two ids are the same. */
  id(): string {
    const words = [this.next() * 2 ** 32, this.next() * 2 ** 32, this.next() * 2 ** 32, this.#ids++];
    return words.map((word) => word.toString(16).padStart(8, '0')).join('');
  }
}

class CsvFile {
  readonly #descriptor: number;
  #text: string;

  constructor(file: string, header: string) {
    this.#descriptor = openSync(file, 'w');
    this.#text = `${header}\n`;
  }

  add(...cells: (string | number)[]): void {
    this.#text += `${cells.map((cell) => (typeof cell === 'string' && /[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(',')}\n`;
    if (this.#text.length > 1 << 20) this.#flush();
  }

  close(): void {
    this.#flush();
    closeSync(this.#descriptor);
  }

  #flush(): void {
    writeSync(this.#descriptor, this.#text);
    this.#text = '';
  }
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? '').href) {
  const [folder = path.join(import.meta.dirname, 'data'), scale = '1', seed = '1'] = process.argv.slice(2);
  generate(folder, Number(scale), Number(seed));
}
