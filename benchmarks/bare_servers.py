"""A model that answers at once or, given its URL, the least that passes calls on to it. Prints its URL."""

import asyncio
import json
import sys

import aiohttp
from aiohttp import web

pieces: list[str] = []


async def model(request: web.BaseRequest) -> web.StreamResponse:
    """A PUT lists the pieces of its next answers."""
    body = await request.read()
    if request.method == "PUT":
        pieces[:] = json.loads(body)
        return web.Response()
    kind = "text/event-stream" if len(pieces) > 1 else "application/json"
    if len(pieces) == 1:
        return web.Response(text=pieces[0], content_type=kind)
    response = web.StreamResponse(headers={"Content-Type": kind})
    await response.prepare(request)
    for piece in pieces:
        await response.write(piece.encode())
    return response


async def serve(upstream: str | None) -> None:
    async def passing(request: web.BaseRequest) -> web.StreamResponse:
        url, body = f"{upstream}{request.path.removeprefix('/v1')}", await request.read()
        async with session.post(url, data=body, headers=request.headers) as answer:
            response = web.StreamResponse(status=answer.status, headers=answer.headers)
            await response.prepare(request)
            async for piece in answer.content.iter_any():
                await response.write(piece)
            return response

    async with aiohttp.ClientSession() as session:
        runner = web.ServerRunner(web.Server(passing if upstream else model, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1] if sys.argv[1:] else None))
