# The agent's entry goes first, so that it wins over any other with the same uid, root's included.
# A new volume takes the owner of the folder that it is mounted on, and a tmpfs takes its mode.
# A virtual machine's file sharing may show /work as root's, which git would refuse.
# Many projects' tests commit in repositories of their own, and count on the machine to have a name for git.
ARG AGENT_UID
ARG AGENT_GID
ARG VOLUMES
RUN sed -i "/^agent:/d" /etc/passwd /etc/group \
 && sed -i "1i agent:*:$AGENT_UID:$AGENT_GID::/home/agent:/bin/bash" /etc/passwd \
 && echo "agent:x:$AGENT_GID:" >>/etc/group \
 && install -d -o "$AGENT_UID" -g "$AGENT_GID" /home/agent /work $VOLUMES \
 && install -d /omh/bin /omh/shadow \
 && install -d -m 1777 /omh/sock \
 && git config --system --add safe.directory "*" \
 && git config --system user.name "omh agent" \
 && git config --system user.email agent@omh.invalid
COPY profile.sh /etc/profile.d/omh.sh
