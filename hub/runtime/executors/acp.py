"""Any agent that speaks the Agent Client Protocol. It runs its own shell, so all of it goes in the
sandbox, and the bridge answers its requests for leave."""

from dataclasses import replace

from yarl import URL

from hub.runtime.agents.turn import Order, Turn, Watcher
from hub.runtime.agents.usage import Usage
from hub.runtime.errors import BridgeError
from hub.runtime.executors.agent import AgentExecutor
from hub.runtime.executors.command import locate
from hub.runtime.host_settings import AcpSettings, McpServer
from hub.runtime.masking import is_secret
from hub.runtime.options import Options
from hub.runtime.processes.program import Launcher
from hub.runtime.sandbox import srt
from hub.runtime.sandbox.boundary import Boundary
from hub.runtime.sandbox.trial import failure_of


class AcpExecutor(AgentExecutor):
    title = "The agent"
    slow_import = "hub.runtime.agents.acp_client"

    def __init__(self, options: Options) -> None:
        if not options.program:
            raise BridgeError("Name the agent after `--`, as in: --executor acp -- gemini --acp")
        login = {name: each for name, each in options.extra_environment.items() if is_secret(name)}
        super().__init__(options, locate(options.program[0], options), login)
        if self.srt and self.settings.acp is None:
            raise BridgeError(
                "An ACP agent runs in a sandbox, so the workspace's settings must say what it "
                "needs. Add, for example:\n\n[workspace.acp]\n"
                'network = ["generativelanguage.googleapis.com"]\nlogin = "~/.gemini"'
            )
        self._needs = self.settings.acp or AcpSettings()

    async def try_shell(self, launcher: Launcher, boundary: Boundary) -> str | None:
        if not self._needs.sandbox:
            return "The workspace's settings turn off the ACP agent's sandbox."
        if self.srt is None:
            return f"An ACP agent needs `srt` for a sandbox: {srt.INSTALL}."
        said = await failure_of(self.confine(launcher, boundary), ["true"])
        return said and f"`srt` can't make a sandbox for the agent ({said})."

    def started_safely(self, server: McpServer) -> McpServer:
        return super().started_safely(server) if self.shell_problem else server

    def new_turn(self, order: Order, counted: Usage, watcher: Watcher) -> Turn:
        from hub.runtime.agents.acp_client import AcpTurn

        launcher = replace(order.launcher, environment={**order.launcher.environment, **self.login})
        if self.srt and not self.shell_problem:
            launcher = srt.confined(launcher, self._widened(order), self.srt, telling=True)
        return AcpTurn(counted, watcher, replace(order, launcher=launcher))

    def _widened(self, order: Order) -> Boundary:
        """With the agent's login, its model, and just the ports of its MCP servers."""
        servers = [URL(each.url) for each in order.servers.values() if each.url]
        ports = [f"{each.host_subcomponent}:{each.port}" for each in servers]
        return replace(
            order.boundary,
            writable=(*order.boundary.writable, *self._needs.login),
            hosts=(*order.boundary.hosts, *self._needs.network, *ports),
        )

    async def converse(self, order: Order, turn: Turn) -> None:
        from hub.runtime.agents.acp_client import AcpTurn

        assert isinstance(turn, AcpTurn)
        await turn.converse([self.program, *self.options.program[1:]])
