# Builds two targets, `operator` and `agent`. Everything is installed under /opt/agentsession and needs only
# glibc, so that folder can be copied into another image. The project's own code is always the last layer.

# Any Debian image with python3 and pip will do. Its Python is used only to run the installers.
ARG BASE=docker.io/library/python:3.11.13-slim-bookworm

FROM ${BASE} AS downloads
COPY requirements/build.txt images/conda_install.py images/install /installer/
RUN python3 -m pip install --quiet --no-cache-dir --no-compile --root-user-action ignore \
    --require-hashes --requirement /installer/build.txt --target /installer/lib

# The steps below mount this stage, so that no installer stays in an image. It is a separate, empty stage
# because buildah 1.28 omits a mounted stage's last step if that step came from its cache.
FROM downloads AS installer

FROM ${BASE} AS python
ENV PATH=/opt/agentsession/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
COPY requirements/conda-python.txt /opt/agentsession/locks/
RUN --mount=from=installer,source=/installer,target=/installer \
    /installer/install conda \
    && python -m compileall -qq -f -j 0 -x /test --invalidation-mode unchecked-hash /opt/agentsession/lib/python3.13 \
    && echo 'agent:x:1000:1000::/workspace/home:/bin/bash' >>/etc/passwd \
    && echo 'agent:x:1000:' >>/etc/group \
    && echo 'PATH=/opt/agentsession/bin:$PATH' >/etc/profile.d/agentsession.sh

FROM python AS package
COPY pyproject.toml /source/
COPY operator /source/operator
RUN --mount=from=installer,source=/installer,target=/installer /installer/install package /source /package

FROM python AS operator
COPY requirements/conda-operator.txt requirements/operator.txt /opt/agentsession/locks/
RUN --mount=from=installer,source=/installer,target=/installer \
    /installer/install conda && /installer/install pip operator.txt
USER 1000:1000
CMD ["python", "-m", "agentsession.process"]
COPY --from=package /package /opt/agentsession

FROM python AS toolchain
COPY requirements/conda-agent.txt requirements/runner.txt /opt/agentsession/locks/
RUN --mount=from=installer,source=/installer,target=/installer \
    /installer/install conda && /installer/install pip runner.txt

FROM toolchain AS agent
ARG AGENTS="claude-code codex gemini opencode"
COPY images/agents /opt/agentsession/agents
RUN --mount=from=installer,source=/installer,target=/installer /installer/install agents ${AGENTS}
# Node's compile cache makes Claude Code's adapter start a fifth faster. A cache is specific to one user and
# kind of processor. If they don't match, Node ignores it and compiles as usual.
RUN cd /opt/agentsession/agents && if [ -d claude-code ]; then cd claude-code && install -d -o 1000 compiled \
    && NODE_COMPILE_CACHE=compiled setpriv --reuid=1000 node_modules/.bin/claude-agent-acp --version \
    && chmod -R a+rX compiled; fi
USER 1000:1000
COPY --from=package /package /opt/agentsession
