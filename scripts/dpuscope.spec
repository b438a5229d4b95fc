# SPDX-License-Identifier: GPL-2.0
# "make rpm" fills in the version. "--with agent_only" builds the DPU's package alone.
%bcond_with agent_only

# The tools are tested only without link-time optimisation.
%global _lto_cflags %{nil}
# The hook is only ever preloaded, by its path.
%global __provides_exclude_from ^%{_prefix}/lib/dpuscope/

Name:		dpuscope
Version:	@VERSION@
Release:	1%{?dist}
Summary:	Measure and explain DMA between a host and a DPU
License:	GPL-2.0-only
Source0:	dpuscope-%{version}.tar.gz

BuildRequires:	gcc make python3-docutils rdma-core-devel xxhash-devel
%if %{without agent_only}
# The build also uses the libraries of scripts/optional.mk, if they are installed.
BuildRequires:	pkgconfig(json-c) pkgconfig(libkmod) pkgconfig(libnl-genl-3.0)
BuildRequires:	pkgconfig(libpci) numactl-devel pkgconfig(zlib)
%endif

Recommends:	dpuscope-dkms = %{version}-%{release}
Recommends:	trace-cmd
Recommends:	gnuplot

%description
dpuscope moves data between a host and a DPU (a SmartNIC such as BlueField),
checks it, times it, and shows who else moves what.

This package has the host's command, the library that counts a program's
RDMA operations, and the C headers. Moving data also needs the modules of
dpuscope-dkms.

%if %{without agent_only}
%package dkms
Summary:	Kernel modules of dpuscope, for DKMS
BuildArch:	noarch
Requires:	dkms
Requires(posttrans): dkms
Requires(preun): dkms

%description dkms
This package has the source of the host's kernel modules, which own the DMA
buffers and sample counters. DKMS builds them against the kernel's headers.
%endif

%package agent
Summary:	The DPU's end of dpuscope

%description agent
This package is all that the DPU needs. The host starts the agent over ssh,
so it has no daemon and no kernel module.

%prep
%setup -q

%build
%set_build_flags
%make_build V=1 %{?with_agent_only:agent} %{!?with_agent_only:tools}

%install
%set_build_flags
make install-agent PREFIX=%{_prefix} DESTDIR=%{buildroot}
%if %{without agent_only}
make install-cli install-dkms PREFIX=%{_prefix} DESTDIR=%{buildroot}

# On an upgrade this runs before the files are replaced, so no build of the old source stays.
%pre dkms
if [ "$1" -gt 1 ]; then
	for source in /var/lib/dkms/dpuscope/*/source; do
		[ -e "$source" ] || continue
		dkms remove "dpuscope/$(basename "${source%%/source}")" --all || :
	done
fi

# Headers that come in the same transaction are there by now. A failed build must not
# fail the transaction, and DKMS names its log.
%posttrans dkms
dkms add dpuscope/%{version} || :
for headers in /lib/modules/*/build/include; do
	[ -d "$headers" ] || continue
	dkms install dpuscope/%{version} -k "$(basename "${headers%%/build/include}")" || :
done

%preun dkms
if [ "$1" -eq 0 ]; then
	dkms remove dpuscope/%{version} --all || :
fi

%files
%license COPYING
%doc Documentation/*.rst Documentation/ABI examples
%{_bindir}/dpuscope
%{_includedir}/dpuscope/
%{_datadir}/pkgconfig/dpuscope.pc
%{_prefix}/lib/dpuscope/
%{_prefix}/lib/udev/rules.d/60-dpuscope.rules
%{_datadir}/bash-completion/completions/dpuscope
%{_mandir}/man1/dpuscope*.1*
%exclude %{_mandir}/man1/dpuscope-agent.1*

%files dkms
%license COPYING
%{_usrsrc}/dpuscope-%{version}/
%endif

%files agent
%license COPYING
%doc tools/agent/run.sh
%{_bindir}/dpuscope-agent
%{_datadir}/bash-completion/completions/dpuscope-agent
%{_mandir}/man1/dpuscope-agent.1*
