/* global msg */
// The body of Node-RED's function node. From a page it makes the next GET and the POSTs.
const warehouses = { 1: "CK-SELF", 2: "CK-3PL" };
// Ten-thousandths keep the multiplication exact at these sizes, with no decimal library.
const scaled = (text) => Math.round(text * 1e4);

const { code, total_count, trades } = msg.payload;
if (code !== 0) {
  throw new Error(`the shop answered ${code}`);
}

const documents = [];
for (const trade of trades) {
  for (const goods of trade.goods_list) {
    documents.push({
      FBillNo: `${trade.trade_no}-${goods.rec_id}`,
      FDate: trade.trade_time,
      FShop: trade.shop_no,
      FCustomer: trade.buyer_nick,
      FStock: warehouses[trade.warehouse_type],
      FMaterial: goods.goods_no,
      FName: goods.goods_name,
      FQty: goods.num,
      FPrice: goods.price,
      FAmount: Math.round((scaled(goods.num) * scaled(goods.price)) / 1e4) / 1e4,
    });
  }
}

const posts = [];
for (let first = 0; first < documents.length; first += 100) {
  posts.push({ payload: { Model: documents.slice(first, first + 100) } });
}
const page = msg.page + 1;
return [page * 100 < total_count ? { page } : null, posts];
