"""The plain flow as a Python script that stages in MongoDB with bulk, journalled writes.

It writes each record three times, as read, queued and finished, and a job for each request.
"""

import http.client
import json
import sys
import time
from typing import Any
from urllib.parse import urlsplit

import pymongo
from bson import ObjectId

from bench import trades
from bench.trades import Json

BATCH = 100
AWAIT, RUNNING, FINISHED, QUEUE = 0, 1, 2, 5


def record_of(trade: Json, line: Json, job: ObjectId) -> Json:
    times = ("response_at", "dispatch_begin", "dispatch_end", "dispatch_time")
    return dict.fromkeys(times, 0) | {
        "id": f"{trade['trade_id']}_{line['rec_id']}",
        "number": trade["trade_no"],
        "content": trade | {"goods_list": line},
        "status": AWAIT,
        "relation_id": trade["trade_id"],
        "response": None,
        "created_at": time.time(),
        "source_job_id": job,
        "target_job_id": None,
        "result": [],
    }


def mapped(content: Json) -> str:
    (document,) = trades.documents(content | {"goods_list": [content["goods_list"]]})
    amount = document.pop("FAmount")
    return f'{json.dumps(document, ensure_ascii=False)[:-1]},"FAmount":{amount}}}'


def send(api: http.client.HTTPConnection, database: Any, records: list[Json]) -> None:
    body = f'{{"Model":[{",".join(mapped(record["content"]) for record in records)}]}}'
    ids = [record["_id"] for record in records]
    began = time.time()
    job = {"status": RUNNING, "params": json.loads(body), "ids": ids, "created_at": began}
    job_id = database.orders_TJOB.insert_one(job).inserted_id
    queued = {"status": QUEUE, "target_job_id": job_id, "dispatch_begin": began}
    database.orders_ADATA.update_many({"_id": {"$in": ids}}, {"$set": queued})

    api.request("POST", "/batchSave", body.encode(), {"Content-Type": "application/json"})
    reply = json.loads(api.getresponse().read())
    finished = {"status": FINISHED, "response_at": time.time()}
    database.orders_ADATA.bulk_write(
        [
            pymongo.UpdateOne({"_id": ids[it["DIndex"]]}, {"$set": finished | {"response": it}})
            for it in reply["success"]
        ],
        ordered=False,
    )
    database.orders_TJOB.update_one({"_id": job_id}, {"$set": finished | {"response": reply}})


def main(api_url: str, store_url: str) -> None:
    api = http.client.HTTPConnection(urlsplit(api_url).netloc)
    client: Any = pymongo.MongoClient(store_url, w="majority", journal=True)
    database = client.script
    database.orders_ADATA.create_index("id", unique=True)
    database.orders_ADATA.create_index("status")
    page, total = 0, 1
    while page * trades.PAGE_SIZE < total:
        api.request("GET", f"/trades?page_no={page}&page_size={trades.PAGE_SIZE}")
        reply = json.loads(api.getresponse().read())
        source_job = {"status": FINISHED, "params": {"page_no": page}, "created_at": time.time()}
        job = database.orders_SJOB.insert_one(source_job).inserted_id
        records = [record_of(t, line, job) for t in reply["trades"] for line in t["goods_list"]]
        database.orders_ADATA.insert_many(records, ordered=False)
        for start in range(0, len(records), BATCH):
            send(api, database, records[start : start + BATCH])
        page, total = page + 1, reply["total_count"]


if __name__ == "__main__":
    main(*sys.argv[1:])
