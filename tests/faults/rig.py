"""A whole farm on real servers, and the ways to break it."""

import os
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from farm.errors import Unavailable
from farm.service import Farm
from farm.settings import Settings
from tests.api.live_farm import LiveFarm
from tests.fake_renderer import Director
from tests.ray_cluster import RayCluster
from tests.servers import Server, wait_until

FAKE = "tests.fake_renderer:FakeRenderer"

# The database itself keeps the evidence, so that nothing slips between two looks.
WITNESSES = """
CREATE TABLE granted (lease_id bigint, job_id text);
CREATE TABLE rewritten (job_id text, image integer, old_files text, new_files text, new_state text);
CREATE FUNCTION note_grant() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO granted VALUES (NEW.id, NEW.job_id); RETURN NEW; END $$;
CREATE FUNCTION note_rewrite() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO rewritten VALUES (OLD.job_id, OLD.image, OLD.files, NEW.files, NEW.state);
    RETURN NEW; END $$;
CREATE TRIGGER note_grant AFTER INSERT ON leases FOR EACH ROW EXECUTE FUNCTION note_grant();
CREATE TRIGGER note_rewrite AFTER UPDATE ON samples FOR EACH ROW WHEN (OLD.state = 'done')
    EXECUTE FUNCTION note_rewrite();
"""


class DispatcherProcess(Server):
    def __init__(self, variables):
        super().__init__()
        self.popen_options = {"env": os.environ | variables}

    def command(self):
        return [sys.executable, "-m", "farm_api", "dispatcher"]

    def ready(self):
        return True

    @property
    def leads(self):
        said = [
            line
            for line in self.log.read_text().splitlines()
            if '"dispatching"' in line or "standing by" in line
        ]
        return self.running and bool(said) and "dispatching" in said[-1]

    def __exit__(self, *_):
        self.stop()
        super().__exit__()


class Rig(ExitStack):
    """PostgreSQL, SeaweedFS, three Ray nodes, two dispatchers and the API."""

    def __init__(self, postgres, s3, folder, seed):
        super().__init__()
        self.postgres, self.s3 = postgres, s3
        self.director = Director(folder)
        self.random = random.Random(seed)
        self.injected = Counter()
        self.dispatchers = []

    def open(self):
        self.cluster = self.enter_context(RayCluster(1, **self.director.environment, **self.s3.environment))
        self.cluster.add_node(wait=False)
        self.cluster.add_node()
        database, store = self.postgres.new_database(), self.s3.new_url()
        self.farm = self.enter_context(Farm(Settings(database_url=database, store_url=store)))
        with self.farm.ledger.write() as connection:
            connection.exec_driver_sql(WITNESSES)
        self.variables = self.s3.environment | {"FARM_DATABASE_URL": database, "FARM_STORE_URL": store}
        self.api = self.enter_context(LiveFarm("--no-dispatcher", **self.variables))
        self.callback(self.stop_dispatchers)

    def start_dispatchers(self, renderer=FAKE, image_timeout=5, count=2, **more):
        self.stop_dispatchers()
        self.image_timeout = image_timeout
        variables = self.variables | self.cluster.environment | more
        variables |= {"FARM_RAY_ADDRESS": self.cluster.address, "FARM_RENDERER": renderer}
        variables |= {"FARM_IMAGE_TIMEOUT": str(image_timeout), "FARM_LEASE_SECONDS": "0.6"}
        variables |= {
            "FARM_TAKEOVER_SECONDS": "4",
            "FARM_QUARANTINE_SECONDS": "5",
            "FARM_START_TIMEOUT": "120",
        }
        self.dispatchers = [DispatcherProcess(variables).__enter__() for _ in range(count)]

    def stop_dispatchers(self):
        while self.dispatchers:
            self.dispatchers.pop().__exit__()

    def revive(self):
        """Start what has exited, as an orchestrator would."""
        for process in (*self.dispatchers, *self.cluster.nodes):
            process.start(wait=False)

    def wait_for_progress(self):
        def done():
            self.revive()
            with suppress(Unavailable):
                return self.farm.overview().done_images
            return 0

        before = wait_until(lambda: [done()], "the database")[0]
        wait_until(lambda: done() > before or time.sleep(0.3), "the farm to get on with its work", 400)

    def inject(self, fault):
        getattr(self, fault)()
        self.injected[fault] += 1

    def kill_actor(self):
        with suppress(psutil.NoSuchProcess):
            self._some_worker().kill()

    def freeze_actor(self):
        worker = self._some_worker()
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
            time.sleep(self.image_timeout + 2 + self.random.random())
            worker.resume()

    def kill_node(self):
        node = self.random.choice(self.cluster.nodes[1:])
        node.kill()
        self._pause()
        node.start()

    def kill_head(self):
        self.cluster.nodes[0].kill()
        self._pause()
        self.cluster.restart()

    def kill_dispatcher(self):
        self._leader().kill()

    def freeze_dispatcher(self):
        [dispatcher] = psutil.Process(self._leader().process.pid).children()
        with suppress(psutil.NoSuchProcess):
            dispatcher.suspend()
            time.sleep(6 + self.random.random())
            dispatcher.resume()

    def kill_api(self):
        self._interrupt(self.api)

    def stop_database(self):
        self._interrupt(self.postgres)

    def stop_store(self):
        self._interrupt(self.s3)

    def _interrupt(self, server):
        if server is self.postgres and self.random.random() < 0.5:
            server.stop()
        else:
            server.kill()
        self._pause()
        server.start()

    def _pause(self):
        time.sleep(self.random.uniform(0.2, 2))

    def _leader(self):
        def leader():
            self.revive()
            return next((dispatcher for dispatcher in self.dispatchers if dispatcher.leads), None)

        return wait_until(leader, "a dispatcher to take the seat")

    def _some_worker(self):
        def workers():
            self.revive()
            return [worker for node in self.cluster.nodes for worker in node.workers()]

        return self.random.choice(wait_until(workers, "a worker", 400))
